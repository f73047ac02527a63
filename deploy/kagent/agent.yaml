# Aura Gateway as a kagent BYO agent, for kagent v0.9 and v0.10. Set the image, then:
#
#   kubectl -n kagent create secret generic aura-model --from-literal=OPENAI_API_KEY=...
#   kubectl apply -f deploy/kagent/agent.yaml
#
# kagent sends no credential, so the NetworkPolicy is this agent's only guard. It comes first, so that
# the pod is never without it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: aura
  namespace: kagent
spec:
  podSelector:
    matchLabels:
      app: kagent
      kagent: aura
  policyTypes: [Ingress]
  ingress:
    # Whoever is let in here can act as any user. For an agent that has this one as a tool, add a
    # podSelector with the label "kagent: <its name>".
    - ports:
        - port: 8080
      from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: kagent
              app.kubernetes.io/component: controller
    - ports:
        - port: 9090
      from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: monitoring
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: aura-agents
  namespace: kagent
data:
  assistant.toml: |
    [agent]
    name = "assistant"
    description = "Answers general questions."
    system_prompt = "You are a careful, concise assistant."

    [agent.llm]
    provider = "openai"
    model = "gpt-6-luna"
    api_key = "{{ env.OPENAI_API_KEY }}"
---
apiVersion: kagent.dev/v1alpha2
kind: Agent
metadata:
  name: aura
  namespace: kagent
spec:
  type: BYO
  description: Answers general questions.
  byo:
    deployment:
      image: aura-web-server:0.1.0
      # More than one needs AURA_SESSION_STORE and AURA_SESSION_STORE_URL in env.
      replicas: 1
      args:
        - --enable-a2a
        - --host=0.0.0.0
        # kagent fixes the port, and keeps /config for itself.
        - --port=8080
        - --config=/etc/aura/agents
        # Other agents call the URL in the card.
        - --server-url=http://aura.kagent:8080
        - --allow-unauthenticated
        - --user-header=X-User-Id
        - --drain-delay-secs=5
        - --metrics-addr=:9090
        - --log-format=json
      env:
        - name: OPENAI_API_KEY
          valueFrom:
            secretKeyRef:
              name: aura-model
              key: OPENAI_API_KEY
      volumes:
        - name: agents
          configMap:
            name: aura-agents
      volumeMounts:
        - name: agents
          mountPath: /etc/aura/agents
          readOnly: true
      resources:
        requests:
          cpu: 100m
          memory: 128Mi
        limits:
          memory: 512Mi
      podSecurityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities:
          drop: [ALL]
