sources:
  - name: prices
    schema: bronze
    description: Prices as the platform publishes them from the catalogue and the control database.
    tables:
      - name: prices
        description: One row for each price in each publication, until merges drop the earlier copies.
      - name: price_publications
        description: One row for each publication that finished.
      - name: price_schedules
        description: One row for each version of the rates that apply to a provider, model and requested model.
