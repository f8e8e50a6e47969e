# One volume of bundles that every replica reads, so that a new model needs no new image.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - claim.yaml
patches:
  - path: deployment.yaml
