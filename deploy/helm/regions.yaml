# Values for two regions, active-active. Each pod gets only its own passwords.
# Active-active tables cannot converge, so these actuators need no database login.
env:
  NATS_URL: tls://nats:4222
secretFiles:
  NATS_CA: {secret: nats-ca, key: ca.crt}
config:
  deployments:
    north: {url: "https://ogg-north.example.com", username: oggoperator}
    south: {url: "https://ogg-south.example.com", username: oggoperator}
  sources:
    north: {dsn: north_tp, user: ebrgate_tailer, tables: [CREW.*], targets: [south], app: {trail: na}}
    south: {dsn: south_tp, user: ebrgate_tailer, tables: [CREW.*], targets: [north], app: {trail: sa}}
  gates:
    crew-north: {source: north, user: CREW_INSTALL, trail: ni, conflict: stop}
    crew-south: {source: south, user: CREW_INSTALL, trail: si, conflict: stop}
tailers:
  - source: north
    walletSecret: north-wallet
    secretFiles:
      ORACLE_PASSWORD_FILE: {secret: north-oracle, key: password}
  - source: south
    walletSecret: south-wallet
    secretFiles:
      ORACLE_PASSWORD_FILE: {secret: south-oracle, key: password}
actuators:
  - deployment: north
    secretFiles:
      OGG_PASSWORD_FILE: {secret: north-goldengate, key: password}
  - deployment: south
    secretFiles:
      OGG_PASSWORD_FILE: {secret: south-goldengate, key: password}
