# `prefect deploy --all` from this folder. Put your corpus and preset here, or edit them in the UI.
# Paths are the worker's, and absolute. With no `store`, a run uses its worker's THENWHAT_STORE.
# See docs/operations.md.
name: thenwhat

# A worker imports the thenwhat that it has installed. Without this line, it would look for the
# folder that this file was deployed from.
pull: []

definitions:
  pool: &pool
    name: thenwhat
  one_at_a_time: &one_at_a_time
    limit: 1
    collision_strategy: ENQUEUE

deployments:
  - name: nightly
    entrypoint: flows.deployments.pipeline
    work_pool: *pool
    concurrency_limit: *one_at_a_time
    schedules:
      - slug: nightly
        cron: "0 2 * * *"
        timezone: UTC
    parameters:
      corpus: ["thenwhat:sample"]
      preset: demo
      settings:
        retrain.min_change: 0.1

  - name: extract
    entrypoint: flows.deployments.extraction
    work_pool: *pool
    concurrency_limit: *one_at_a_time
    parameters:
      corpus: ["thenwhat:sample"]
      preset: demo

  - name: train
    entrypoint: flows.deployments.training
    work_pool: *pool
    concurrency_limit: *one_at_a_time

  - name: evaluate
    entrypoint: flows.deployments.evaluation
    work_pool: *pool
    concurrency_limit: *one_at_a_time

  - name: sweep
    entrypoint: flows.deployments.sweep
    work_pool: *pool
    concurrency_limit: *one_at_a_time
    parameters:
      name: size
      corpus: ["thenwhat:sample"]
      preset: demo
      vary:
        sample.chains: [50, 200]
        train.seed: [0, 1]
