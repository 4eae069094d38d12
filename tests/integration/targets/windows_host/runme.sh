#!/usr/bin/env bash
exec ansible-playbook -i "$INVENTORY_PATH" check.yml "$@"
