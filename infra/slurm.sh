#!/usr/bin/env bash
# A Ray cluster on the allocation, then the preflight, then the run. With .venv activated:
#   THENWHAT_STORE=/shared/store THENWHAT_PRESET=paper sbatch infra/slurm.sh CORPUS [OPTION]...
# A job that is pre-empted is queued again, and resumes from its last checkpoint.
#SBATCH --job-name=thenwhat
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=32
#SBATCH --gpus-per-node=8
#SBATCH --mem=0
#SBATCH --time=24:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

: "${THENWHAT_STORE:?set it to a folder that every node mounts, or to an s3:// URL}"
RAY_AUTH_TOKEN=$(python -c 'import secrets; print(secrets.token_hex())')
export RAY_AUTH_TOKEN RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0

# This script runs on the first node, which is therefore the head.
head=$SLURMD_NODENAME
port=$((20000 + SLURM_JOB_ID % 10000))
export THENWHAT_RAY="$head:$port"
share=(--num-cpus "$SLURM_CPUS_PER_TASK" --num-gpus "${SLURM_GPUS_ON_NODE:-0}" --block)
step=(srun --overlap --cpus-per-task "$SLURM_CPUS_PER_TASK")

# Ray makes its folder world-writable, so it gets a private parent. All nodes use the head's path.
private=$(mktemp --dry-run /tmp/tw-XXXXXXXX)
"${step[@]}" mkdir --mode 700 "$private"

wait_for_nodes() {
    local alive='import ray, sys; ray.init(sys.argv[1]); print(sum(n["Alive"] for n in ray.nodes()))'
    for _ in {1..60}; do
        [[ $(python -c "$alive" "$THENWHAT_RAY" 2> /dev/null | tail -n 1) == "$1" ]] && return
        sleep 5
    done
    echo "Ray did not start on $1 nodes." >&2
    return 1
}

"${step[@]}" --nodes 1 --ntasks 1 --nodelist "$head" \
    ray start --head --port "$port" --include-dashboard false --temp-dir "$private/ray" \
    "${share[@]}" &
wait_for_nodes 1
if ((others = SLURM_JOB_NUM_NODES - 1)); then
    "${step[@]}" --nodes "$others" --ntasks "$others" --exclude "$head" \
        ray start --address "$THENWHAT_RAY" "${share[@]}" &
    wait_for_nodes "$SLURM_JOB_NUM_NODES"
fi

thenwhat doctor
thenwhat run "$@"
