# A Ray cluster of two 8-GPU nodes, for the KubeRay operator. Push the image to a registry that the
# cluster can reach, put its name here, and make a secret `thenwhat` of environment variables:
# PREFECT_API_URL, PREFECT_API_AUTH_STRING, THENWHAT_STORE, a RAY_AUTH_TOKEN of your choosing and
# the AWS settings.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: thenwhat
spec:
  rayVersion: "2.61.0"
  headGroupSpec:
    # The head takes no work, so that a crash in a worker cannot take it down.
    rayStartParams:
      num-cpus: "0"
    template:
      spec:
        containers:
          - name: ray-head
            image: thenwhat
            # A driver must be on a node of the cluster, so the Prefect worker runs here.
            lifecycle:
              postStart:
                exec:
                  command:
                    - sh
                    - -c
                    - >-
                      setsid prefect worker start --pool thenwhat --type process
                      --install-policy never > /tmp/prefect-worker.log 2>&1 &
            envFrom:
              - secretRef: {name: thenwhat}
            resources:
              requests: {cpu: "4", memory: 16Gi}
              limits: {cpu: "4", memory: 16Gi}
  workerGroupSpecs:
    - groupName: gpu
      replicas: 2
      minReplicas: 2
      maxReplicas: 2
      rayStartParams: {}
      template:
        spec:
          tolerations:
            - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
          containers:
            - name: ray-worker
              image: thenwhat
              # KubeRay's init container, which waits for the head, copies `env` but not `envFrom`.
              env:
                - name: RAY_AUTH_TOKEN
                  valueFrom:
                    secretKeyRef: {name: thenwhat, key: RAY_AUTH_TOKEN}
              envFrom:
                - secretRef: {name: thenwhat}
              resources:
                requests: {cpu: "32", memory: 256Gi, nvidia.com/gpu: "8"}
                limits: {cpu: "32", memory: 256Gi, nvidia.com/gpu: "8"}
