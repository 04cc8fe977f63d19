from tiercel.commands.main import main

raise SystemExit(main())
