# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

# Run one method of the script's Commands. The order and the answer are JSON. All of it is written for Ruby 1.9.3.

module NodeCert
  # JSON takes only valid UTF-8, and a certificate or an error may hold any bytes.
  def self.as_text(value)
    case value
    when Hash then Hash[value.map { |key, each| [as_text(key), as_text(each)] }]
    when Array then value.map { |each| as_text(each) }
    when String then value.dup.force_encoding('UTF-8').encode('UTF-16LE', :invalid => :replace).encode('UTF-8')
    else value
    end
  end

  def self.answer(order)
    Commands.new(order).public_send(order['command'])
  rescue Refusal, FileProblem, InvalidConfig => e
    { 'error' => e.message }
  rescue ConnectionProblem => e
    { 'error' => "The node's connection to its server failed at #{e.stage}: #{e.message}." }
  rescue StandardError, ScriptError, SystemExit => e
    # The message of a NameError prints the object, which may hold a password.
    { 'error' => "#{e.class}: #{e.is_a?(NameError) ? e.name : e.message[0, 300]}" }
  end

  # The order comes in parts, each as base64 JSON.
  def self.main(*parts)
    output = STDOUT.dup
    # Puppet and Ruby warn of much, in any amount.
    [STDOUT, STDERR].each { |stream| stream.reopen(File::NULL, 'w') }
    order = parts.map { |part| JSON.parse(part.unpack('m').first.force_encoding('UTF-8')) }.reduce(:merge)
    output.puts(JSON.generate(as_text(answer(order)), :ascii_only => true))
    output.flush
    # Tearing down Puppet's objects takes a tenth of the whole run.
    exit!(0)
  end
end
