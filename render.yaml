# Not for the free plans: a sleeping server misses deliveries and reminders.
services:
  - type: web
    name: usher
    runtime: python
    buildCommand: pip install -r requirements.txt
    preDeployCommand: python -m bot migrate
    startCommand: python -m bot serve
    healthCheckPath: /healthz
    envVars:
      - key: DATABASE_URL
        fromDatabase: {name: usher-database, property: connectionString}
      - {key: GH_APP_ID, sync: false}
      - {key: GH_PRIVATE_KEY, sync: false}
      - {key: GH_SECRET, sync: false}
      - {key: GH_API_URL, sync: false}
      - {key: USHER_PASSWORD, sync: false}

databases:
  - name: usher-database
    ipAllowList: []
