-- The source tables of "make demo" and of compose.yaml.
-- The columns print alike in both databases, so the demo can compare rows as text.
SET NAMES utf8mb4;
CREATE DATABASE inventory;
USE inventory;
CREATE TABLE customers (id INT PRIMARY KEY, name VARCHAR(50) NOT NULL, city VARCHAR(50));
CREATE TABLE products (id INT PRIMARY KEY, name VARCHAR(50) NOT NULL, price DECIMAL(8,2) NOT NULL);
CREATE TABLE orders (id INT PRIMARY KEY, customer INT, product INT, status ENUM('new', 'shipped'));
INSERT INTO customers VALUES (1, 'Ada', 'London'), (2, 'Björn', 'Malmö');
INSERT INTO products VALUES (1, 'Flour', 2.40), (2, 'Millstone', 780.00);
INSERT INTO orders VALUES (1, 1, 2, 'shipped'), (2, 2, 1, 'new');
