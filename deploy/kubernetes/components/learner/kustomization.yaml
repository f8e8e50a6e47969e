# The learner. It writes what it promotes to models-volume or models-bucket, so it needs one.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - deployment.yaml
