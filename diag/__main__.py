from diag._cli import main

main()
