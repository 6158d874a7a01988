"""The command looks for this script in the wrong folder, so no worker gets to run it."""

print("training")
