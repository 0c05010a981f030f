emulators:
  pools:
    - { name: api30, image: example.org/emulator:30, replicas: 0, labels: { pool: api30 } }
    - name: api34
      image: example.org/emulator:34
      devices: 4
      kvmResource: devices.kubevirt.io/kvm
      nodeSelector: { kvm: "true" }
      autoscaling: { minReplicas: 1, maxReplicas: 20 }
