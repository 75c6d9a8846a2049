from manualbp.cli import main

raise SystemExit(main())
