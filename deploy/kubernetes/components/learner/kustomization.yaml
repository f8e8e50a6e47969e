# The learner. It needs the component models-volume, to which it writes what it promotes.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - deployment.yaml
