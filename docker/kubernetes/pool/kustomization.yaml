apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../base, replicas.yaml, router.yaml]
patches:
  - path: proxies.yaml
configMapGenerator:
  - name: confvfi-router
    files: [haproxy.cfg]
