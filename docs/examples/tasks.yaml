tasks:
  orders:
    source: orders.csv
    to: shop
    table: orders
    write: {mode: upsert, key: [order_id]}
    schedule: {at: "02:30", timezone: Europe/Oslo}
  returns:
    drop: {folder: inbox, pattern: "returns*.csv"}
    to: shop
    table: returns
    read: {max_rejects: 10}
    priority: low
