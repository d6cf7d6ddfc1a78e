apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../base, service.yaml]
patches:
  - path: pod.yaml
configMapGenerator:
  - name: confvfi-sidecar
    files: [relay.toml, mediamtx.yml]
