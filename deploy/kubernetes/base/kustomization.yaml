apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
labels:
  - pairs: {app.kubernetes.io/name: hpnet}
    includeSelectors: true
resources:
  - deployment.yaml
  - service.yaml
  - autoscaler.yaml
  - disruption-budget.yaml
configMapGenerator:
  - name: hpnet
    literals:
      # Nothing can be written there, so a Secret with an empty database URL stops the start,
      # where each pod would otherwise keep a queue of its own in SQLite and lose it.
      - HPNET_DATA_DIR=/postgresql-is-required
