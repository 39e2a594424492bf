mod cases;
mod escapes;
mod limits;
mod outline;
mod shapes;
