apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../pool]
patches:
  - patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: confvfi}
      spec:
        template:
          spec:
            containers:
              - name: relay
                image: confvfi:cuda
                env:
                  - {name: CONFVFI_DEVICE, value: cuda}
                resources:
                  limits: {nvidia.com/gpu: 1, memory: 8Gi}
