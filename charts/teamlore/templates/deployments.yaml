{{- $health := include "teamlore.healthPort" . }}
{{- $metrics := include "teamlore.metricsPort" . }}
{{- range $name, $service := include "teamlore.services" . | fromYaml }}
{{- $this := list $ $name }}
{{- $options := include "teamlore.options" $this | fromYaml }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "teamlore.metadata" $this | nindent 2 }}
spec:
  {{- /* The autoscaler owns `replicas`, even a fixed number: when Helm gives the field up, it drops to 1. */}}
  progressDeadlineSeconds: {{ add $options.startupSeconds 300 }}
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      {{- include "teamlore.selector" $this | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "teamlore.podLabels" $this | nindent 8 }}
      annotations:
        {{- $checksum := dict "checksum/secrets" (include "teamlore.secretsChecksum" $this) }}
        {{- merge $checksum $options.podAnnotations | toYaml | nindent 8 }}
    spec:
      terminationGracePeriodSeconds: {{ add $options.lingerSeconds $options.drainSeconds 10 }}
      topologySpreadConstraints:
        {{- $selector := dict "labelSelector" (dict "matchLabels" (include "teamlore.selector" $this | fromYaml)) }}
        {{- range $options.topologySpreadConstraints }}
        - {{ .labelSelector | empty | ternary $selector dict | merge (deepCopy .) | toJson }}
        {{- else }}
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - {{ merge (dict "topologyKey" . "maxSkew" 1 "whenUnsatisfiable" "ScheduleAnyway") $selector | toJson }}
        {{- end }}
        {{- end }}
      {{- include "teamlore.podSpec" $this | nindent 6 }}
          args:
            - serve
            - {{ $name }}
            - {{ print "--host=" $.Values.listenAddress | quote }}
            - --port={{ $service.httpPort | default $service.port }}
            - --metrics-port={{ $metrics }}
            - --health-port={{ $health }}
            - --drain={{ int $options.drainSeconds }}
            - --linger={{ int $options.lingerSeconds }}
          ports:
            {{- with $service.httpPort }}
            - {name: http, containerPort: {{ . }}}
            {{- end }}
            - {name: grpc, containerPort: {{ $service.port }}}
            - {name: metrics, containerPort: {{ $metrics }}}
            - {name: health, containerPort: {{ $health }}}
          startupProbe:
            grpc: {port: {{ $health }}}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: {{ div (add1 $options.startupSeconds) 2 }}
          readinessProbe:
            grpc: {port: {{ $health }}}
            periodSeconds: 5
            timeoutSeconds: 3
            failureThreshold: 3
          {{- /* Not readiness: a restart does not mend a store that is down. */}}
          livenessProbe:
            grpc: {port: {{ $health }}, service: liveness}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
{{- end }}
