from pan_verifier.cli import main

main()
