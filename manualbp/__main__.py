from manualbp.cli import run

raise SystemExit(run())
