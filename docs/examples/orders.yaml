table: orders
description: One row for each order
columns:
  - name: id
    source: Order ID
    type: integer
    primary_key: true
  - name: placed_at
    type: timestamptz
    nullable: false
  - name: ship_date
    type: date
    description: Empty until the order ships
  - name: postcode
    type: text
    length: 10
  - name: product
    type: text
  - name: quantity
    type: integer
  - name: unit_price
    type: decimal
    precision: 10
    scale: 2
  - name: gift
    type: boolean
  - name: note
    type: text
  - name: channel
    type: text
    default: web
read:
  timezone: America/New_York
