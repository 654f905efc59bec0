apiVersion: v2
name: malote
description: Webhook delivery on PostgreSQL
type: application
version: 0.3.0
appVersion: 0.3.0
kubeVersion: ">=1.30.0-0"
