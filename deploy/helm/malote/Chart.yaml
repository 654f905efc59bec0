apiVersion: v2
name: malote
description: Webhook delivery on PostgreSQL
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
