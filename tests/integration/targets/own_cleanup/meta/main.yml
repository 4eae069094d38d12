---
dependencies: [setup_lab]
