apiVersion: v2
name: aura
description: Aura Gateway, an A2A server in front of model agents, MCP tools and remote peers
type: application
version: 0.1.0
appVersion: "0.1.0"
kubeVersion: ">=1.25.0-0"
