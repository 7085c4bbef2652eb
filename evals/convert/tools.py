"""`python tools.py OUT SUITE...` writes each suite's tool definitions to `OUT/SUITE-tools.json`.

A run's file does not have them, so this runs where the benchmark's own package can be imported.
"""

import json
import sys
from pathlib import Path

from agentdojo.task_suite.load_suites import get_suite

for suite in sys.argv[2:]:
    definitions = [
        {
            "type": "function",
            "function": {
                "name": tool.name,
                "description": tool.description,
                "parameters": tool.parameters.model_json_schema(),
            },
        }
        for tool in get_suite("v1.2.2", suite).tools
    ]
    Path(sys.argv[1], f"{suite}-tools.json").write_text(json.dumps(definitions, indent=1))
