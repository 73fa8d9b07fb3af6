# Values for one source, one target and one GoldenGate deployment. The passwords
# come from the Secrets ebrgate-oracle, ebrgate-target and ebrgate-goldengate.
env:
  NATS_URL: nats://nats:4222
  OGG_BASE_URL: https://ogg.example.com
  OGG_USERNAME: oggoperator
  ORACLE_DSN: db.example.com:1521/orders
  ORACLE_USER: ebrgate_bridge
config:
  gates:
    default:
      user: EBR_INSTALL_USER
      tables: [SRC_OCIGGLL.EBR_ORDER_DEMO]
      target_schema: SRCMIRROR_OCIGGLL
actuators:
  - deployment: default
    env:
      EBRGATE_TARGET_DSN: mirror.example.com:1521/orders
      EBRGATE_TARGET_USER: ebrgate_repair
    secretFiles:
      OGG_PASSWORD_FILE: {secret: ebrgate-goldengate, key: password}
      ORACLE_PASSWORD_FILE: {secret: ebrgate-oracle, key: password}
      EBRGATE_TARGET_PASSWORD_FILE: {secret: ebrgate-target, key: password}
