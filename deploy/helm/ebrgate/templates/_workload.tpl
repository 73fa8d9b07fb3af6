{{/* The name of one workload. Takes root, command and scope. */}}
{{- define "ebrgate.name" -}}
{{- $name := list .root.Release.Name .command .scope | compact | join "-" | trimSuffix "-" -}}
{{- if gt (len $name) 63 }}{{ fail (printf "%s is longer than 63 characters; choose a shorter release name" $name) }}{{ end -}}
{{- $name -}}
{{- end }}

{{- define "ebrgate.labels" -}}
app.kubernetes.io/name: ebrgate
app.kubernetes.io/instance: {{ .root.Release.Name | quote }}
app.kubernetes.io/component: {{ .command }}
ebrgate/workload: {{ include "ebrgate.name" . | quote }}
{{- end }}

{{/* A Deployment. Takes also spec, its entry in the values, and env, the variables that follow from it. */}}
{{- define "ebrgate.workload" -}}
{{- $values := .root.Values -}}
{{- $files := mergeOverwrite (deepCopy ($values.secretFiles | default dict)) (.spec.secretFiles | default dict) -}}
{{- $env := dict -}}
{{- range list $values.env .spec.env .env -}}
  {{- range $name, $value := . -}}
    {{- $_ := set $env $name (ternary (toJson $value) $value (kindIs "float64" $value)) -}}
  {{- end -}}
{{- end -}}
{{- range $name, $_ := $env -}}
  {{- if regexMatch "(PASSWORD|TOKEN)$" $name }}{{ fail (printf "%s would be readable in the pod's spec; give %s_FILE under secretFiles" $name $name) }}{{ end -}}
{{- end -}}
{{- range $name, $_ := $files }}{{ $_ := set $env $name (printf "/etc/ebrgate/secrets/%s" $name) }}{{ end -}}
{{- if $values.config }}{{ $_ := set $env "EBRGATE_CONFIG" "/etc/ebrgate/config/gates.yaml" }}{{ end -}}
{{- if .spec.walletSecret }}{{ $_ := set $env "TNS_ADMIN" "/etc/ebrgate/wallet" }}{{ end -}}
{{- with .spec.eventsPort }}{{ $_ := set $env "EBRGATE_INGRESS_ADDR" (printf ":%d" (int .)) }}{{ end -}}
{{- $_ := set $env "EBRGATE_METRICS_ADDR" (printf ":%d" (int $values.metricsPort)) -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "ebrgate.name" . }}
  labels: {{- include "ebrgate.labels" . | nindent 4 }}
spec:
  replicas: {{ dig "replicas" 2 .spec }}
  selector:
    matchLabels: {{- include "ebrgate.labels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "ebrgate.labels" . | nindent 8 }}
      annotations:
        checksum/config: {{ toYaml $values.config | sha256sum | quote }}
        {{- with $values.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      imagePullSecrets: {{ toJson $values.imagePullSecrets }}
      nodeSelector: {{ toJson $values.nodeSelector }}
      tolerations: {{ toJson $values.tolerations }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "ebrgate.labels" . | nindent 14 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: {{ .command }}
          image: {{ $values.image | quote }}
          args: [{{ .command }}]
          env:
            {{- range $name, $value := $env }}
            - name: {{ $name | quote }}
              value: {{ toString $value | replace "$" "$$" | quote }}
            {{- end }}
          ports:
            - {name: metrics, containerPort: {{ $values.metricsPort }}}
            {{- with .spec.eventsPort }}
            - {name: events, containerPort: {{ . }}}
            {{- end }}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            timeoutSeconds: 5
          resources: {{ .spec.resources | default $values.resources | toJson }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: home, mountPath: /var/lib/ebrgate}
            - {name: tmp, mountPath: /tmp}
            {{- if $values.config }}
            - {name: config, mountPath: /etc/ebrgate/config, readOnly: true}
            {{- end }}
            {{- if $files }}
            - {name: secrets, mountPath: /etc/ebrgate/secrets, readOnly: true}
            {{- end }}
            {{- if .spec.walletSecret }}
            - {name: wallet, mountPath: /etc/ebrgate/wallet, readOnly: true}
            {{- end }}
      volumes:
        - name: home # for Instant Client's diagnostics
          emptyDir: {}
        - name: tmp # for the keys of a large comparison
          emptyDir: {}
        {{- if $values.config }}
        - name: config
          configMap: {name: {{ .root.Release.Name }}-gates}
        {{- end }}
        {{- if $files }}
        - name: secrets
          projected:
            defaultMode: 288 # 0440
            sources:
              {{- range $name, $file := $files }}
              - secret:
                  name: {{ $file.secret | quote }}
                  items: [{key: {{ $file.key | quote }}, path: {{ $name | quote }}}]
              {{- end }}
        {{- end }}
        {{- with .spec.walletSecret }}
        - name: wallet
          secret: {secretName: {{ quote . }}, defaultMode: 288}
        {{- end }}
{{- end }}
