import sys

from memory_layer.cli.main import main

sys.exit(main())
