# This has not run on a cluster.
# Two to eight replicas behind one address. Set the image, and the storage that holds line.toml with
# its model. A recipe's stem is its model's name, so keep it equal to the service's.
apiVersion: serving.kserve.io/v1alpha1
kind: ServingRuntime
metadata:
  name: foveal
spec:
  supportedModelFormats:
    - name: foveal
      autoSelect: true
  protocolVersions:
    - v2
  annotations:
    prometheus.kserve.io/port: "8080"
    prometheus.kserve.io/path: /metrics
  containers:
    - name: kserve-container
      image: foveal:latest
      imagePullPolicy: IfNotPresent
      args:
        - /mnt/models/{{.Name}}.toml
        - --port=8080
      ports:
        - containerPort: 8080
          protocol: TCP
      # Foveal takes its count of threads from the CPU limit.
      resources:
        requests: { cpu: "2", memory: 1Gi }
        limits: { cpu: "2", memory: 2Gi }
      # Nothing is answered until the models are warm, and TensorRT may take many minutes to build
      # one. The other probes wait for this one, which allows half an hour.
      startupProbe:
        httpGet: { path: /v2/health/live, port: 8080 }
        periodSeconds: 2
        failureThreshold: 900
      readinessProbe:
        httpGet: { path: /v2/health/ready, port: 8080 }
        periodSeconds: 2
      livenessProbe:
        httpGet: { path: /v2/health/live, port: 8080 }
        timeoutSeconds: 5
      securityContext:
        allowPrivilegeEscalation: false
        runAsNonRoot: true
        capabilities: { drop: [ALL] }
---
apiVersion: serving.kserve.io/v1beta1
kind: InferenceService
metadata:
  name: line
spec:
  predictor:
    minReplicas: 2
    maxReplicas: 8
    model:
      modelFormat:
        name: foveal
      runtime: foveal
      protocolVersion: v2
      storageUri: pvc://models/line
