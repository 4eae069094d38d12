#!/usr/bin/env bash
exec ../../run-target.sh
