nodes: [
