from taskbay_client.cli import main

raise SystemExit(main())
