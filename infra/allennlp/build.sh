#!/bin/sh
# Builds the real AllenNLP an environment of its own, since it needs Python 3.10 and torch 1.12.
set -eu
here=$(dirname "$0")
folder=${1:?"Usage: build.sh FOLDER"}
case $folder in /*) ;; *) folder=$PWD/$folder ;; esac

conda=$(command -v micromamba || command -v mamba || command -v conda) || {
    echo "The AllenNLP environment needs micromamba, mamba or conda on the PATH." >&2
    exit 1
}
echo "Installing AllenNLP into $folder, which takes a minute or two and 2.5 GB..."
rm -f "$folder/.built"
if [ ! -x "$folder/bin/pip" ]; then
    "$conda" create --quiet --yes --prefix "$folder" --override-channels --channel conda-forge \
        python=3.10 pip
fi
"$conda" install --quiet --yes --prefix "$folder" --file "$here/spacy-model.txt"
"$folder/bin/python" -I -m pip install --quiet --no-deps --no-compile --root-user-action ignore \
    --requirement "$here/requirements.txt"
"$folder/bin/python" -I -W ignore -c 'import allennlp_models.structured_prediction, en_core_web_sm'
touch "$folder/.built"
