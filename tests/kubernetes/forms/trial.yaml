tls: { enabled: true }
etcd: { bundled: { persistent: false } }
s3: { bundled: { storageClass: fast } }
simulated: { enabled: true }
auth:
  submitters: [{ name: shop, secrets: [SHOP_*, pin], quota: 4 }, { name: bank }]
