# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

# What a module can ask of this script. The order and the answer are JSON. All of it is written for Ruby 1.9.3.

module NodeCert
  class Commands
    def initialize(order)
      @order = order
    end

    # All the evidence, with the agent's own word on its settings and on whether it can connect.
    def ask
      config = describe_config
      answer = { 'config' => config, 'digests' => digests(config['settings']) }
      answer.merge!(Evidence.new(settings, config, @order).gather)
      connect = @order['authority'] && !stalled?(answer)
      files = Hash[Agent::FILES.map { |name| [name, config['settings'][name]] }]
      verdict = agent.try(files, connect).merge(LastRun.new(settings).outcome)
      destination = Destination.new(settings, config, @order).examine
      answer['destination'] = destination if destination
      answer.merge('agent' => verdict, 'extension_requests' => CsrAttributes.new(settings).extension_requests)
    rescue InvalidConfig => e
      { 'config' => { 'state' => 'invalid', 'problem' => e.message.chomp('.'), 'line' => e.line } }
    rescue FileProblem => e
      { 'config' => { 'state' => 'unreadable', 'problem' => e.message } }
    end

    private

    def settings
      @settings ||= Settings.new(@order['launch'])
    end

    def agent
      Agent.new(settings, @order)
    end

    def describe_config
      described = settings.describe
      Values.new(settings).check
      others = @order.fetch('other_ssldirs', []).reject { |folder| File.identical?(folder, described['ssldir']) }
      { 'state' => 'ok', 'settings' => described, 'version' => Puppet.version, 'stray_ssldirs' => others,
        'ca_routes' => settings.ca_routes, 'server_routes' => settings.server_routes,
        'written_paths' => settings.written_paths }
    end

    # A repair begins only if these files are still the same.
    def digests(paths)
      files = paths.values_at('hostprivkey', 'hostcert') + [settings.path]
      Hash[files.map { |path| [path, Files.digest(path)] }]
    end

    # Puppet's client would wait for such a server, or read from it, without bound.
    def stalled?(answer)
      handshake = answer['server_handshake'] || answer['ca_handshake']
      handshake && %w[timeout too_large not_http].include?(handshake['reason'])
    end
  end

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
    command = order['command']
    (Steps.method_defined?(command) ? Steps : Commands).new(order).public_send(command)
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
