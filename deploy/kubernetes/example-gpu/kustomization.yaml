# One installation on GPUs. Copy this folder beside itself, and edit the copy.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: hpnet
resources:
  - ../gpu
components:
  - ../components/models-volume # needs a storage class with ReadWriteMany
  - ../components/prometheus-operator # needs the operator
images:
  - {name: hpnet, newName: example.com/hpnet, newTag: 0.3.0-cuda}
configMapGenerator:
  - name: hpnet
    behavior: merge
    literals:
      - HPNET_LOG_LEVEL=info # any setting in docs/reference/settings.md
