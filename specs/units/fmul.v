// An IEEE 754 multiplier, rounding to nearest. E and M are the widths of the exponent and the
// fraction.
module fmul #(parameter E = 5, M = 10) (input [E+M:0] a, b, output reg [E+M:0] z);
  localparam BIAS = (1 << (E - 1)) - 1, W = 2 * M + 2;
  wire [E-1:0] ae = a[E+M-1:M], be = b[E+M-1:M];
  wire [W-1:0] product = {|ae, a[M-1:0]} * {|be, b[M-1:0]};
  wire sign = a[E+M] ^ b[E+M];

  integer i;
  reg [E+1:0] zeros;
  always @* begin
    zeros = 0;
    for (i = 0; i < W; i = i + 1) if (product[i]) zeros = W - 1 - i;
  end

  // The places by which the product may go up before its exponent is that of the subnormals.
  wire signed [E+1:0] room = (ae == 0 ? 1 : ae) + (be == 0 ? 1 : be) - BIAS;
  wire [E+1:0] down = -room, shift = zeros > room ? room : zeros;
  wire [W-1:0] moved = room < 0 ? product >> down : product << shift;
  wire lost = room < 0 && |(product & ~({W{1'b1}} << down));
  wire [E+1:0] power = moved[W-1] ? room + 1 - shift : 0;
  wire up = moved[M] & (moved[M+1] | (|moved[M-1:0]) | lost);
  wire [E+M-1:0] size = {power[E-1:0], moved[W-2:M+1]} + up;

  wire zero = a[E+M-1:0] == 0 || b[E+M-1:0] == 0, special = &ae || &be;
  wire nan = (&ae && |a[M-1:0]) || (&be && |b[M-1:0]) || (special && zero);
  always @*
    if (nan) z = {(E+M+1){1'b1}};
    else if (special || power >= (1 << E) - 1) z = {sign, {E{1'b1}}, {M{1'b0}}};
    else z = {sign, size};
endmodule
