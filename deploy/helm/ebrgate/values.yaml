# Build the image from the repository's Dockerfile and push it to your own registry.
image: ebrgate:latest
imagePullSecrets: []

# The gates file, as in docs/settings.md. Empty, the variables describe one gate.
config: {}

# Variables for every pod. Passwords and tokens are refused here.
env: {}
#  NATS_URL: nats://nats:4222

# Files from existing Secrets, for every pod. Each variable is set to its file's path.
secretFiles: {}
#  NATS_CA: {secret: nats-ca, key: ca.crt}

# Each tailer and actuator also takes its own env, secretFiles and resources.
# Replicas beyond the first stand by.
tailers:
  - replicas: 2
    # source: north        # unset, it reads every source
    # walletSecret: wallet # mounted as TNS_ADMIN
    # eventsPort: 8443     # the HTTP endpoint for events, with a Service
    secretFiles:
      ORACLE_PASSWORD_FILE: {secret: ebrgate-oracle, key: password}

# One for each GoldenGate deployment that has a held Replicat.
actuators:
  - deployment: default
    replicas: 2
    # walletSecret: wallet # mounted as TNS_ADMIN, for the source and the target
    secretFiles:
      OGG_PASSWORD_FILE: {secret: ebrgate-goldengate, key: password}
      # Tables that converge need these two as well. See one-site.yaml.
      # ORACLE_PASSWORD_FILE: {secret: ebrgate-oracle, key: password}
      # EBRGATE_TARGET_PASSWORD_FILE: {secret: ebrgate-target, key: password}

# /metrics, /healthz and /readyz
metricsPort: 8471

resources:
  requests: {cpu: 50m, memory: 128Mi}

podAnnotations: {}
nodeSelector: {}
tolerations: []
