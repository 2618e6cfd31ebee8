{{/* For ingress-nginx: imports and models stream, at any size and for long. Other controllers ignore these. */}}
{{- define "teamlore.ingressAnnotations" -}}
nginx.ingress.kubernetes.io/backend-protocol: {{ upper . }}
nginx.ingress.kubernetes.io/proxy-body-size: "0"
nginx.ingress.kubernetes.io/proxy-buffering: "off"
nginx.ingress.kubernetes.io/proxy-request-buffering: "off"
nginx.ingress.kubernetes.io/proxy-read-timeout: "3600"
nginx.ingress.kubernetes.io/proxy-send-timeout: "3600"
{{- end }}

{{- range $protocol, $door := pick .Values.ingress "http" "grpc" }}
{{- if $door.host }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "teamlore.metadata" (list $ "gateway" "-" $protocol) | nindent 2 }}
  annotations:
    {{- mergeOverwrite (include "teamlore.ingressAnnotations" $protocol | fromYaml) $door.annotations | toYaml | nindent 4 }}
spec:
  {{- with $.Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- /* Keys cross it, so there is always TLS: with no Secret, by the controller's default certificate. */}}
  tls:
    - hosts: [{{ quote $door.host }}]
      {{- with $door.tlsSecret }}
      secretName: {{ quote . }}
      {{- end }}
  rules:
    - host: {{ quote $door.host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: {{ print (include "teamlore.fullname" $) (eq $protocol "grpc" | ternary "-grpc" "") | quote }}
                port: {name: {{ $protocol }}}
{{- end }}
{{- end }}

{{- if .Values.ingress.grpc.host }}
---
# Apart from the HTTP port, since Traefik chooses one protocol for a whole Service.
apiVersion: v1
kind: Service
metadata:
  {{- include "teamlore.metadata" (list . "grpc") | nindent 2 }}
  annotations:
    traefik.ingress.kubernetes.io/service.serversscheme: h2c
spec:
  type: {{ eq .Values.service.type "ClusterIP" | ternary "ClusterIP" "NodePort" }}
  selector:
    {{- include "teamlore.selector" (list . "gateway") | nindent 4 }}
  ports:
    - name: grpc
      port: {{ (include "teamlore.services" . | fromYaml).gateway.port }}
      targetPort: grpc
      appProtocol: kubernetes.io/h2c
{{- end }}
