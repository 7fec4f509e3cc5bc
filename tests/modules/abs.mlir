func.func @abs(%x: tensor<8xf32>) -> tensor<8xf32> {
  %y = math.absf %x : tensor<8xf32>
  return %y : tensor<8xf32>
}
