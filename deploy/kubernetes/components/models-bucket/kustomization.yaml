# Bundles in an S3 bucket, in place of models-volume. List it after the learner. Set
# HPNET_MODELS_DIR=s3://BUCKET/models in the ConfigMap, and the AWS_* keys in the Secret.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - path: deployment.yaml
  - path: learner.yaml
    target: {kind: Deployment, name: hpnet-learner} # so that it may be absent
