"""Words as AllenNLP's reader cuts them: straight to WordPiece, with no other normalising."""

from tokenizers.models import WordPiece

from thenwhat.srl.allennlp.archive import Archive


class Pieces:
    def __init__(self, archive: Archive) -> None:
        ids = {piece: at for at, piece in enumerate(archive.pieces)}
        self._model = WordPiece(ids, unk_token="[UNK]", max_input_chars_per_word=100)
        self._uncased = archive.uncased
        self.opening, self.closing = ids["[CLS]"], ids["[SEP]"]

    def of(self, word: str) -> list[int]:
        parts = (word.lower() if self._uncased else word).split()
        return [piece.id for part in parts for piece in self._model.tokenize(part)]
