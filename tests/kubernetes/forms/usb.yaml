usb:
  adbKeySecret: adb-key
  tolerations: [{ key: phones, operator: Exists }]
  hosts:
    - { name: rack1, node: lab-1, serials: [R58M12ABCDE, R58M12FGHIJ], labels: { rack: "1" } }
    - { name: rack2, node: lab-2, serials: ["0123456789"] }
