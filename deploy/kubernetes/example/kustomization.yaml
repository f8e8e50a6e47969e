# One installation. Copy this folder beside itself, and edit the copy. For GPUs, copy example-gpu.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: hpnet
resources:
  - ../base
components:
  - ../components/models-volume # needs a storage class with ReadWriteMany
  - ../components/prometheus-operator # needs the operator
  # - ../components/learner # learns from the queue; docs/reference/learning.md
  # - ../components/models-bucket # in place of models-volume
images:
  - {name: hpnet, newName: example.com/hpnet, newTag: 0.3.0-cpu}
  # - {name: hpnet-learner, newName: example.com/hpnet, newTag: 0.3.0-learner}
configMapGenerator:
  - name: hpnet
    behavior: merge
    literals:
      - HPNET_LOG_LEVEL=info # any setting in docs/reference/settings.md
