from lithoscope.cli import main

raise SystemExit(main())
