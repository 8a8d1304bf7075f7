"""What every part of the service uses: settings, keys, errors, logs, time and child processes."""
