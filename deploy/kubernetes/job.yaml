# Checks one whole node. The Job completes on `pass` or `warn`, and its log is the report.
# Set the image and the number of GPUs, and name the node with a nodeSelector.
apiVersion: batch/v1
kind: Job
metadata:
  generateName: gpuvet-
spec:
  # A second try could land on another node, and pass there.
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      containers:
        - name: gpuvet
          image: YOUR_REGISTRY/gpuvet:VERSION
          command: [gpuvet, check, --expect-gpus=8, --time-limit=2m, "--node-name=$(NODE_NAME)"]
          env:
            - name: NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
          resources:
            limits: {nvidia.com/gpu: 8}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: shared-memory, mountPath: /dev/shm}
          securityContext:
            runAsNonRoot: true
            runAsUser: 65534
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
      volumes:
        # NVSHMEM and NCCL can need more than a container's 64 MiB.
        - name: shared-memory
          emptyDir: {medium: Memory}
