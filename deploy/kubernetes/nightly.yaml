# For the Kubeflow Spark operator. The secret `traitscope` holds MLFLOW_TRACKING_URI and, unless the
# service account has a role, AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_REGION.
apiVersion: sparkoperator.k8s.io/v1beta2
kind: ScheduledSparkApplication
metadata:
  name: traitscope-nightly
spec:
  schedule: "0 2 * * *"
  concurrencyPolicy: Forbid
  successfulRunHistoryLimit: 3
  failedRunHistoryLimit: 7
  template:
    type: Python
    mode: cluster
    sparkVersion: 4.3.0
    image: traitscope:cpu
    mainApplicationFile: local:///opt/traitscope/jobs/score.py
    arguments:
      - s3a://dumps/inbox
      - --out=s3a://results/traitscope
      - --incremental
      - --model=models:/den@champion
      # With GPUs and no model of your own: --model=starter:contextual, the image traitscope:cuda,
      # and for the executor `gpu: {name: nvidia.com/gpu, quantity: 1}`.
    restartPolicy:
      type: OnFailure
      onFailureRetries: 2
      # Longer than the five minutes for which a dead driver's lease holds.
      onFailureRetryInterval: 360
      onSubmissionFailureRetries: 3
      onSubmissionFailureRetryInterval: 60
    driver:
      cores: 2
      memory: 4g
      memoryOverhead: 3g
      serviceAccount: spark
      envFrom:
        - secretRef:
            name: traitscope
    executor:
      instances: 4
      cores: 4
      memory: 4g
      memoryOverhead: 10g
      envFrom:
        - secretRef:
            name: traitscope
